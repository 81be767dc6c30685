# PRML figure 6.4: draws from a Gaussian process, smooth with a Gaussian kernel and rough with an exponential one.
# The book gives no parameters: sigma, theta and the seed are our choice.
kind: kernel
style: book
grid: 601
kernel:
  - formula: exp(-(x - x')^2/(2*sigma^2))
    constants: {sigma: 0.3}
  - formula: exp(-theta*abs(x - x'))
    constants: {theta: 1}
samples: {count: 5, seed: 7}
limits: {samples: [-3, 3]}
figures: [samples]
