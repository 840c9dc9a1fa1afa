"""Seeded bacterial populations whose causes of resistance are known."""

from genoscale.simulate.counts import Population, write_fsm_lite
from genoscale.simulate.genomes import Genomes

__all__ = ["Genomes", "Population", "write_fsm_lite"]
