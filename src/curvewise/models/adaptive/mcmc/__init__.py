"""The default's compiled moves, which are valid MCMC unless a plan sets `state.WARM_UP`'s fields.

Their priors are in `../prior.py`. The numbers atop each file only tune its proposals.
"""
