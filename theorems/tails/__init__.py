"""Is the user's own noise heavy-tailed, is it stable, and do the theorems apply?"""
