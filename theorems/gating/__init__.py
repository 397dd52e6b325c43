"""Someone else's SGD: the protocol, the evidence against it, and the diagnosis."""
