from django import forms


class Message(forms.CharField):
    """Words for a model. The action checks their length."""

    widget = forms.Textarea

    def to_python(self, value: str | None) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


def rehearsal_field() -> forms.BooleanField:
    return forms.BooleanField(
        required=False, help_text="Reads are real. No write runs: each is shown with the rule that it would meet."
    )


class LaunchForm(forms.Form):
    prompt = Message(label="What should it do?", widget=forms.Textarea({"rows": 4}))
    reference = forms.CharField(required=False, help_text="A ticket number or link. Approvers see it; search finds it.")
    rehearsal = rehearsal_field()
    key = forms.CharField(required=False, widget=forms.HiddenInput)


class MessageForm(forms.Form):
    text = Message(label="New message", widget=forms.Textarea({"rows": 4, "autofocus": True}))
