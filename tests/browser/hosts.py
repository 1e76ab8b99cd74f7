"""Pages that imitate how other hosts mark their theme and style an output. None is the real one."""

# Once a widget has been shown, VS Code has JupyterLab's light variables whatever its own theme is.
_VS_CODE = """
:root { --jp-content-font-color1: #000; --jp-layout-color0: #fff; --jp-brand-color1: #2196f3; }
.cell-output-ipywidget-background { background: white !important; }
body { font: 13px system-ui; }
thead, tr:nth-child(even) { background-color: #82828229; }
"""
_VS_CODE_DARK = f"""{_VS_CODE}
body {{ --vscode-foreground: #ccc; background: #1f1f1f; color: #ccc; }}
code {{ background: #3c3c3c; color: #d0d0d0; }}
blockquote {{ background: #2b2b2b; }}
a {{ color: #4daafc; }}
"""
_VS_CODE_LIGHT = f"{_VS_CODE} body {{ background: #fff; color: #3b3b3b; }}"
_BLACK = f"{_VS_CODE} body {{ background: #000; color: #fff; }}"
_COLAB_DARK = "body { background: #383838; color: #d5d5d5; font: 14px sans-serif; }"
# Marks no theme that a view knows, and colours every element itself.
_UNKNOWN_DARK = "body, body * { background: #002b36; color: #93a1a1; }"

# By name: the attributes of <html> and of <body>, the styles, and whether a view should be dark.
HOSTS = {
    "vs-code-dark": ("", "class=vscode-dark", _VS_CODE_DARK, True),
    "vs-code-light": ("", "class=vscode-light", _VS_CODE_LIGHT, False),
    "vs-code-contrast": (
        "",
        "class=vscode-high-contrast data-vscode-theme-kind=vscode-high-contrast",
        _BLACK,
        True,
    ),
    "vs-code-contrast-light": (
        "",
        "class=vscode-high-contrast data-vscode-theme-kind=vscode-high-contrast-light",
        _VS_CODE_LIGHT,
        False,
    ),
    "colab-dark": ("theme=dark", "", _COLAB_DARK, True),
    "colab-light": ("theme=light", "", "body { color: #212121; }", False),
    "unknown-dark": ("", "", _UNKNOWN_DARK, False),
}


def page_of(host, saved, live):
    """The host's page, holding the HTML of some saved views and of some live widgets."""
    html, body, css, _ = HOSTS[host]
    widgets = [f'<div class="cell-output-ipywidget-background">{view}</div>' for view in live]
    outputs = "".join([*saved, *widgets])
    return f"<!doctype html><html {html}><style>{css}</style><body {body}>{outputs}</body></html>"
