from django.db import models


class Reader(models.Model):
    """Somebody has a card on their screen. It is a row so that every web process knows; it lasts for seconds."""

    approval = models.BigIntegerField()
    person = models.CharField(max_length=150)
    until = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["approval", "person"], name="one_reader_each")]
