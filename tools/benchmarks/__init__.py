"""The benchmarks behind tools/bench. `jobs` lists them, and `worker` runs each in a process of its own."""
