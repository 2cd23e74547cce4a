"""`check`."""

from exactattn.facade.adapting import taking_networks
from exactattn.verification import checking

check = taking_networks(checking.check, "against")
