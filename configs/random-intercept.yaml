# A mixed model for yes-or-no data: each clinic's own effect is integrated out.
# In lme4 it is cured ~ dose + (1|clinic); here it has priors too. The data are made up.
kind: laplace
data: clinics.csv
define:
  log_odds: a + b*dose + u[clinic]
log_density: >
  sum(bernoulli_logit_lpmf(cured, log_odds)) + sum(normal_lpdf(u, 0, s))
  + normal_lpdf(a, 0, 5) + normal_lpdf(b, 0, 5) + exponential_lpdf(s, 1)
latent: [u]
variables:
  s: {transform: log}
