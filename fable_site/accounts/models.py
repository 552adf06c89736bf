from django.contrib.auth.models import AbstractUser
from django.db import models


class Person(AbstractUser):
    roles = models.JSONField(default=list)


class Token(models.Model):
    person = models.ForeignKey(Person, models.CASCADE, related_name="tokens")
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
