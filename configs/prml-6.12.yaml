# PRML figure 6.12: two classes by a Gaussian process, with Laplace's approximation. The data are ours.
kind: kernel
data: clusters.csv
kernel: a^2*rbf(hypot(x1 - x1', x2 - x2'), l)
predict: {likelihood: bernoulli, mean: 0}
figures: [predictive, evidence]
