# Which inputs matter (PRML 6.4.4): each gets a length of its own.
# The data are made up: the crop depends much on water, a little on light, and not on depth.
kind: kernel
data: harvest.csv
predict: {x: [water, light, depth], y: crop}
figures: [predictive, relevance]
