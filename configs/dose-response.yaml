# The bioassay again, with the dose that kills half, and the curve drawn over the data.
# y of n die at log dose x. Data of Racine et al. (1986). Flat prior.
kind: laplace
data: bioassay.csv
log_density: sum(binomial_logit_lpmf(y, n, alpha + beta*x))
define:
  LD50: -alpha/beta
  harmful: beta > 0
predict: {formula: sigmoid(alpha + beta*x), x: x, y: y/n}
labels: {predictive: share that die}
figures: [predictive, marginals]
