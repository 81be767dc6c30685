# Two peaks: q covers the highest and knows nothing of the other, which the check reports.
kind: laplace
density: 0.6*exp(-((x - 1.5)^2 + (y - 1)^2)/0.8) + 0.4*exp(-((x + 1.5)^2 + (y + 1)^2)/1.2)
figures: [density, approximation, comparison]
