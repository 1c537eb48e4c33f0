"""The classic experiments, from one neuron to ConvNets, each held against its published result."""

from cifre.experiments.experiment import Experiment, Result
from cifre.experiments.runner import EXPERIMENTS, GROUPS, reproduce

__all__ = ["EXPERIMENTS", "GROUPS", "Experiment", "Result", "reproduce"]
