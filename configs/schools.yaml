# Eight schools: an index, a definition, and a posterior that Laplace gets badly wrong.
# Each school's estimated effect y and its standard error s. Data of Rubin (1981).
kind: laplace
data:
  school: [A, B, C, D, E, F, G, H]
  y: [28, 8, -3, 7, -1, 1, 18, 12]
  s: [15, 10, 16, 11, 9, 11, 10, 18]
define:
  theta: mu + tau*z[school]
log_density: >
  sum(normal_lpdf(y, theta, s)) + sum(normal_lpdf(z, 0, 1))
  + normal_lpdf(mu, 0, 5) + cauchy_lpdf(tau, 0, 5)
variables:
  tau: {transform: log}
figures: [marginals, pairs]
