"""Documents, and how to read, write and view them. These names load no numerical library."""

from features.language.actions import split_actions as split_actions
from pipeline.render.views.formats import write as write
from pipeline.render.views.graph import FlowGraph as FlowGraph
from pipeline.render.views.graph import flow_graph as flow_graph
from pipeline.render.views.text import resolved_text as resolved_text
from storage.document import Action as Action
from storage.document import Document as Document
from storage.document import Link as Link
from storage.document import Mention as Mention
from storage.document import Sentence as Sentence
from storage.document import Transfer as Transfer
from storage.errors import PipelineError as PipelineError
from storage.errors import PipelineWarning as PipelineWarning
from storage.formats.passage import Passage as Passage
from storage.formats.passage import RawText as RawText
from storage.formats.reader import Reader as Reader
from storage.formats.textfile import TextFile as TextFile
from storage.formats.writer import FileWriter as FileWriter
from storage.formats.writer import FolderWriter as FolderWriter
from workflows.corpus.corpus import Corpus as Corpus
from workflows.corpus.reading import read as read
