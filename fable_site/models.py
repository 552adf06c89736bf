from django.db import models


class KeyFingerprint(models.Model):
    """One row, by which a process can tell that its secret key is the one that this database was used with."""

    value = models.CharField(max_length=64)
