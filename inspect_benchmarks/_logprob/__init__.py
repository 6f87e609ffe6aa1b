"""Multiple choice by log-probability, from a server or a local checkpoint."""
