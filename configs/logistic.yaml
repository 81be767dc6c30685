# Logistic regression in two inputs (PRML 4.5.2): the boundary is straight, and less sure far from the data.
# The data are made up.
kind: laplace
data: two-classes.csv
define:
  a: w0 + w1*x1 + w2*x2
log_density: >
  sum(bernoulli_logit_lpmf(t, a))
  + normal_lpdf(w0, 0, 3) + normal_lpdf(w1, 0, 3) + normal_lpdf(w2, 0, 3)
predict: {formula: sigmoid(a), y: t}
figures: [predictive]
