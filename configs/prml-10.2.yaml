# PRML figure 10.2: a factorized Gaussian is too compact. Laplace is exact here, since p is Gaussian.
kind: laplace
log_density: -(z1^2 - 2*rho*z1*z2 + z2^2)/(2*(1 - rho^2))
constants: {rho: 0.9}
approximations: [factorized]
figures: [comparison]
