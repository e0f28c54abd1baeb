"""How the samplers are compiled and run. Every use of Numba's insides is here."""
