"""A problem known only by its gradient and its sampler, and the pilot that estimates the rest."""
