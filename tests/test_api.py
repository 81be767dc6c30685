import prmlfig

TINY = {"dpi": 30}


def test_the_api_leaves_matplotlib_and_its_arguments_alone():
    import matplotlib

    before, variables = dict(dict.items(matplotlib.rcParams)), {"z": {"start": "1"}}
    run = prmlfig.laplace(density="exp(-z^2)", variables=variables, style={"preset": "dark", "language": "ja", **TINY})
    assert isinstance(run.figure("density"), matplotlib.figure.Figure)
    assert 'src="data:image/png;base64,iVBOR' in run._repr_html_()
    assert 'src="data:image/gif;base64,R0lGOD' in run.animation()._repr_html_()
    assert dict(dict.items(matplotlib.rcParams)) == before
    assert variables == {"z": {"start": "1"}}
