"""Side-by-side timing."""

import statistics
import time


def race(contestants, seconds=2.0, least=5):
    """Each contestant's median time in seconds. They take turns, so that drift hits all alike."""
    times = {name: [] for name in contestants}
    for run in contestants.values():
        run()
    deadline = time.perf_counter() + seconds
    while time.perf_counter() < deadline or min(map(len, times.values())) < least:
        for name, run in contestants.items():
            start = time.perf_counter()
            run()
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(values) for name, values in times.items()}


def report(title, times):
    """Prints the times, and curvewise's over the fastest of the others."""
    fastest = min(seconds for name, seconds in times.items() if name != "curvewise")
    figures = ", ".join(f"{name} {1000 * seconds:.3g} ms" for name, seconds in times.items())
    print(f"{title}: {figures}; ratio {times['curvewise'] / fastest:.2f}", flush=True)
