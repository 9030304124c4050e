"""The live page. Only `page` and `app` need Solara, so a theory can declare its panels without it."""
