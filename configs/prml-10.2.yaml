# PRML figure 10.2: of two factorized Gaussians, that of least KL(q||p) is too narrow, and that of least KL(p||q) too wide.
kind: laplace
log_density: -(z1^2 - 2*rho*z1*z2 + z2^2)/(2*(1 - rho^2))
constants: {rho: 0.9}
approximations: [factorized]
figures: [factorized]
