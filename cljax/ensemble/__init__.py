"""Many walkers: noise, the compiled loop, running sums and devices."""
