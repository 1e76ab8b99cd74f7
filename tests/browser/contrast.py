"""Measuring whether the text of a view can be read."""

# Each text's WCAG contrast with the backgrounds that lie under it, painted one over another.
_CONTRASTS = """view => {
    const pen = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
    const paint = color => {
        pen.fillStyle = color;
        pen.fillRect(0, 0, 1, 1);
        const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map(
            v => (v /= 255) <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4);
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    const under = e => e ? (under(e.parentElement), paint(getComputedStyle(e).backgroundColor))
        : paint("white");
    const own = e => [...e.childNodes].some(node => node.nodeType == 3 && node.data.trim());
    return [...view.querySelectorAll(".nbs-card *")]
        .filter(e => e.checkVisibility() && (own(e) || e.placeholder))
        .map(e => [
            e.placeholder || e.textContent,
            under(e) / paint(getComputedStyle(e, e.placeholder && "::placeholder").color),
        ])
        .map(([text, ratio]) => [text, Math.max(ratio, 1 / ratio)]);
}"""
LEAST_CONTRAST = 4.5  # WCAG's level AA, for small text


def faint_text(view):
    contrasts = view.evaluate(_CONTRASTS)
    assert contrasts, "The view shows no text."
    return [(text, round(ratio, 2)) for text, ratio in contrasts if ratio < LEAST_CONTRAST]
