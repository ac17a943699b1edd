"""Exact answers to "can a threshold unit learn this?", each with a proof."""

from rosenblatt.proofs.separability import Separability, check_separability
from rosenblatt.proofs.separation import Separation, detect_separation
from rosenblatt.proofs.verifier import Verdict, verify_certificate

__all__ = [
    "Separability",
    "Separation",
    "Verdict",
    "check_separability",
    "detect_separation",
    "verify_certificate",
]
