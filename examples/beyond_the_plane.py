"""From "no plane will do" to a model that works: are these handwritten digits odd or even?

Run it with `python examples/beyond_the_plane.py`. docs/beyond-the-plane.md explains each step.
"""

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from rosenblatt import (
    KernelPerceptron,
    MLPClassifier,
    Perceptron,
    ProductFeatures,
    check_invariance,
    check_separability,
    find_order,
    image_group,
)

images, digits = load_digits(return_X_y=True)
X, X_new, y, y_new = train_test_split(images / 16, digits % 2, random_state=0)


def show_accuracy(name, model):
    print(f"   {name}: {model.fit(X, y).score(X_new, y_new):.1%} of {len(y_new)} new images")
    return model


print("1. One threshold unit on the pixels")
plain = check_separability(X, y)
print(f"   Separable: {plain.separable}. {len(plain.conflict)} of {len(y):,} images conflict.")
print(f"   The proof checks out: {plain.verify(X, y)}")
show_accuracy("Perceptron", Perceptron())

print("2. The same unit, if a digit may be anywhere in the frame")
shifted = check_invariance(X, y, image_group("shift", (8, 8)))
print(f"   Separable: {shifted.separable}. {shifted.explanation}")

print("3. Features chosen by hand")
least = find_order(X, y)
print(f"   Least order that separates: {least.order}, with {len(least.at.features):,} products.")
show_accuracy("Perceptron on products", make_pipeline(ProductFeatures(least.order), Perceptron()))

print("4. A kernel, which never writes the features out")
show_accuracy("RBF kernel perceptron", KernelPerceptron())

print("5. Hidden units, which learn the features")
network = show_accuracy("Network", MLPClassifier(16))
hidden = check_separability(network.transform(X), y)
print(f"   Its 16 hidden activities are separable: {hidden.separable}")
