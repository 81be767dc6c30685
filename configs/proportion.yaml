# Six successes in nine trials: a Gaussian on theta itself spills past 1. Compare proportion-logit.
kind: laplace
density: theta^6 * (1 - theta)^3
variables:
  theta: {start: 0.2, support: [0, 1], range: [0, 1.2]}
figures: [approximation, comparison]
