"""Gates a trainer that owns its loop, by handing it a model that records what it sees."""
