"""Local search and sampling: ICM, annealing, Gibbs sampling, MCMC-GD and the repair of constraints."""
