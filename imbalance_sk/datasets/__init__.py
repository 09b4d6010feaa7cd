"""Image files to arrays."""

from imbalance_sk.datasets._folder import load_image_folder
from imbalance_sk.datasets._official import (
    CIFAR10_CLASSES,
    FASHION_MNIST_CLASSES,
    TrainTest,
    fetch_cifar10,
    fetch_fashion_mnist,
)

__all__ = [
    "CIFAR10_CLASSES",
    "FASHION_MNIST_CLASSES",
    "TrainTest",
    "fetch_cifar10",
    "fetch_fashion_mnist",
    "load_image_folder",
]
