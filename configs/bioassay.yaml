# Logistic regression on twenty animals: too few for the posterior to be Gaussian.
# y of n die at log dose x. Data of Racine et al. (1986), as in Gelman et al., Bayesian Data Analysis. Flat prior.
kind: laplace
log_density: sum(y*log(sigmoid(a + b*x)) + (n - y)*log(1 - sigmoid(a + b*x)))
data: bioassay.csv
variables:
  a: {start: 0, range: [-3, 6], label: $\alpha$}
  b: {start: 1, range: [-8, 32], label: $\beta$}
figures: [approximation, comparison, animation]
