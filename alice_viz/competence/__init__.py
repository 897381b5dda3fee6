"""The competence score, its factors and the baselines. Arrays in, arrays out."""
