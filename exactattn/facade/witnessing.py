"""`witness` and `witnesses`."""

from exactattn.ambiguity import finding
from exactattn.facade.adapting import taking_networks

witness = taking_networks(finding.witness, "of")
witnesses = taking_networks(finding.witnesses, "of")
