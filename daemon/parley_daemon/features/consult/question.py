"""The prompt of a consultation."""

from parley_protocol.gemini import ConsultParams

_COMPARISON = """\
Your answer will be set beside another engineer's. Give it in four parts:
1. Analysis: how you understand the problem.
2. Recommendation: what you would do.
3. Concerns: risks, and anything that may have been missed.
4. Alternatives: other approaches worth weighing."""


def compose(request: ConsultParams, max_context: int) -> str:
    """Return the prompt for a consultation, with its context cut to `max_context` characters."""
    if not request.context and not request.comparison_mode:
        return request.query
    parts = [_COMPARISON] if request.comparison_mode else []
    if request.context:
        cut = len(request.context) - max_context
        note = f"\n[The context is cut here: {cut:,} more characters are left out.]" if cut > 0 else ""
        parts.append(f"Context:\n{request.context[:max_context]}{note}")
    return "\n\n".join((*parts, f"Question:\n{request.query}"))
