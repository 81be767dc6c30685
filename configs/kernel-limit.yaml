# Random features close in on the rbf kernel as 1/sqrt(n), and Gaussian bumps as soon as they overlap.
# Bumps of width sigma, a distance h apart, sum to sigma*sqrt(pi)/h times the rbf kernel of length sigma*sqrt(2).
kind: kernel
overlay: true
basis:
  - {type: random_fourier, n: 20, sigma: 0.2}
  - {type: random_fourier, n: 2000, sigma: 0.2}
  - {type: gaussian, n: 7, sigma: 0.2/sqrt(2), normalized: false, scale: &h 2/(n - 1)/(0.2*sqrt(pi/2))}
  - {type: gaussian, n: 15, sigma: 0.2/sqrt(2), normalized: false, scale: *h}
kernel: rbf(x - x', 0.2)
