"""Small neural networks: layers, losses and optimisers, trained by cifre's own engine."""

from cifre.nn.activations import Activation, ReLU, Sigmoid, Softmax, Step, Tanh
from cifre.nn.assessment import assess
from cifre.nn.augmentation import Augment, expand
from cifre.nn.ensemble import Ensemble, Model
from cifre.nn.history import Epoch, History, Score
from cifre.nn.layers import BatchNorm, Conv, Dense, Dropout, MaxPool, Residual
from cifre.nn.losses import CTC, Cost, CrossEntropy, LogLikelihood, Loss, Perceptron, Quadratic
from cifre.nn.manual import Loop, check_gradients
from cifre.nn.network import Network
from cifre.nn.optimizers import SGD, Adam, AdamW, Cosine, Optimizer, Stairs, Triangle
from cifre.nn.passes import Layer
from cifre.nn.recipes import Recipe
from cifre.nn.storage import load
from cifre.nn.trainer import Trainer

__all__ = [
    "CTC",
    "SGD",
    "Activation",
    "Adam",
    "AdamW",
    "Augment",
    "BatchNorm",
    "Conv",
    "Cosine",
    "Cost",
    "CrossEntropy",
    "Dense",
    "Dropout",
    "Ensemble",
    "Epoch",
    "History",
    "Layer",
    "LogLikelihood",
    "Loop",
    "Loss",
    "MaxPool",
    "Model",
    "Network",
    "Optimizer",
    "Perceptron",
    "Quadratic",
    "ReLU",
    "Recipe",
    "Residual",
    "Score",
    "Sigmoid",
    "Softmax",
    "Stairs",
    "Step",
    "Tanh",
    "Trainer",
    "Triangle",
    "assess",
    "check_gradients",
    "expand",
    "load",
]
