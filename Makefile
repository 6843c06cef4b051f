PYTHON ?= python3

.PHONY: demo test lint tutorials docs reference extras

demo: .venv-demo/installed
	.venv-demo/bin/ribs-eval bench --out ribs-eval-results/small-budget --domains small_arm \
		--algorithms map_elites,nash_surrogate --evaluations 1000 --batch-size 10 --seeds 4
	.venv-demo/bin/ribs-eval bench --out ribs-eval-results/noise --domains noisy_arm \
		--algorithms extract_me,nash_portfolio,nash_noisy --evaluations 6000 \
		--batch-size 100 --reevaluations 16 --seeds 4

test: .venv-test/installed
	.venv-test/bin/pytest --numprocesses 2 --dist loadfile

lint: .venv-test/installed
	.venv-test/bin/ruff check .
	.venv-test/bin/ruff format --check .
	.venv-test/bin/mypy
	.venv-test/bin/lint-imports

# A notebook runs in the folder that holds it, so copies are run.
tutorials: extras
	scratch=$$(mktemp -d) && trap 'rm -rf "$$scratch"' EXIT && \
	cp tutorials/*.ipynb "$$scratch" && \
	.venv-test/bin/jupyter execute --timeout 600 "$$scratch"/*.ipynb

docs: extras
	rm -rf build/pages && mkdir -p build/pages
	tar -c --exclude=benchmarks/runs --exclude=__pycache__ \
		README.md LICENSE docs tutorials benchmarks | tar -x -C build/pages
	PATH="$(CURDIR)/.venv-test/bin:$$PATH" NO_MKDOCS_2_WARNING=1 mkdocs build

reference: .venv-test/installed
	.venv-test/bin/python docs/_reference.py

# Simulators, OpenSpiel and the site builder. Without them, the tests that need one skip.
extras: .venv-test/extras

.venv-test/extras: .venv-test/installed
	.venv-test/bin/pip install --quiet --editable '.[sim,peers,docs]'
	touch $@

.venv-demo/installed: pyproject.toml
	$(PYTHON) -m venv .venv-demo
	.venv-demo/bin/pip install --quiet --editable .
	touch $@

.venv-test/installed: pyproject.toml
	$(PYTHON) -m venv .venv-test
	.venv-test/bin/pip install --quiet --editable '.[test,lint]'
	touch $@
