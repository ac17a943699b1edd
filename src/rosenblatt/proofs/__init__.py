"""Exact answers to "can a threshold unit learn this?", each with a proof."""

from rosenblatt.proofs.invariance import Invariance, check_invariance
from rosenblatt.proofs.order import LeastOrder, find_order
from rosenblatt.proofs.separability import Separability, check_separability
from rosenblatt.proofs.separation import Separation, detect_separation
from rosenblatt.proofs.verifier import Verdict, verify_certificate

__all__ = [
    "Invariance",
    "LeastOrder",
    "Separability",
    "Separation",
    "Verdict",
    "check_invariance",
    "check_separability",
    "detect_separation",
    "find_order",
    "verify_certificate",
]
