"""YARN's facts in PromQL, from the gauges that the ResourceManager and the NodeManagers publish.

docs/explanation/gauges.md follows one figure through these files.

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
"""
