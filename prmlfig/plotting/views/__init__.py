"""Two ways to show a function of two variables: as contours, and as a surface."""
