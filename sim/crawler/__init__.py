"""A crawler that drags itself along with one arm."""

from sim.crawler.world import CrawlerSettings

__all__ = ["CrawlerSettings"]
