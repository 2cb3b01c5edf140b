"""The screens' dialogs, panels and views."""
