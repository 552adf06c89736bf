from typing import Any

from django import forms

from agents import access
from agents.declare import registry
from agents.pages.forms import rehearsal_field
from agents.permissions import Actor
from agents.schedules.actions import NAME_CHARACTERS


class ScheduleForm(forms.Form):
    name = forms.CharField(max_length=NAME_CHARACTERS, required=False)
    prompt = forms.CharField(widget=forms.Textarea({"rows": 4}))
    rehearsal = rehearsal_field()
    cron = forms.CharField(
        label="Cron expression",
        initial="0 9 * * MON-FRI",
        help_text="Minute, hour, day of the month, month, day of the week.",
        widget=forms.TextInput({"class": "mono", "autocomplete": "off", "spellcheck": "false"}),
    )
    time_zone = forms.CharField(widget=forms.TextInput({"list": "zones", "autocomplete": "off"}))

    def __init__(self, user: Actor, data: Any, **options: Any) -> None:
        super().__init__(data, **options)
        names = [name for name in registry.agents() if access.may_see(user, name)]
        self.fields["agent"] = forms.ChoiceField(choices=[("", "Choose an agent"), *zip(names, names, strict=True)])

    def clean_prompt(self) -> str:
        return self.cleaned_data["prompt"].replace("\r\n", "\n")
