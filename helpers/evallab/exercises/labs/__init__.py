"""One module for each lesson: its PREDICTIONS, and its lab's QUESTIONS and EXERCISES. Spoilers ahead."""

# Questions and checks name the model, so that they use the recordings whatever the learner has chosen.
DIY_SETUP = """
model = ev.Model("smollm2-1.7b")
generic, specialist = (model.prompt(ev.load_prompt(f"diy/{name}")) for name in ("generic", "specialist"))
rules = [ev.rules.length(5, 80), ev.rules.keywords(), ev.rules.forbidden()]
"""
IS_CORRECT = "According to the source, is the answer correct?"
