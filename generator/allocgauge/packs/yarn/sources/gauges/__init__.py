"""YARN's facts in PromQL, from the gauges that the ResourceManager and the NodeManagers publish.

The gauges:
    metrics              every gauge that is read, under Hadoop's name for it
    names                what each exporter calls those gauges and their labels
    jmx_exporter         a jmx_exporter config that exports them
    shapes               helpers that combine gauges: for root, for every partition, for each resource

Formulas for one kind of cluster:
    capacity_scheduler   with relative_capacities, absolute_capacities and default_calculator
    fair_scheduler
    node_labels
    old_releases         such as Hadoop 3.1
    other_resources      GPUs and the like

Checks and fallbacks:
    resourcemanagers     which ResourceManager is active
    drift                whether the running totals are still right
    remembered           guarantees that the recording rules keep while a queue is full

The facts, in a table `FACTS` that combines the formulas above:
    queues, waiting, clusters, nodemanagers, outages, trust

The config:
    kinds                turns `kind` into traits, which decide the formulas that a query keeps
    source               puts the names, facts and traits together

As an example, take `yarn.queue.memory.of_guarantee` for root.a in tests/fixtures/yarn/over-guarantee:

1. `signals/queues.py` divides the fact USED by the fact GUARANTEED. `FACTS` in `queues.py` has the formulas for both.
2. The use is Allocated + Reserved, 3072 MB. `drift` would drop it if those totals had drifted, and `resourcemanagers`
   drops a standby's.
3. The guarantee is the first formula of `queues._guaranteed` that has a series. The queue has overdrawn its vcores, so
   Available is 0 and shows nothing. That leaves its fraction of the partition: floor(0.3333 * 32768) = 10921 MB.
4. That fraction misleads under absolute capacities, so it depends on the trait ABSOLUTE. If the config's `kind` does
   not settle the trait, the query checks the gauges for it.

The figure is 100 * 3072 / 10921 = 28.1%. GuaranteedMB is rounded down to 10240, and would give 30%.
"""
