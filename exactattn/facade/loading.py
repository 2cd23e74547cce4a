"""`load` and `save`."""

from exactattn.facade.adapting import taking_networks
from exactattn.formats import sources

load = taking_networks(sources.load, "source")
save = taking_networks(sources.save, "model")
