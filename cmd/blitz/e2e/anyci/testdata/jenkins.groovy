// Runs the Jenkinsfile in args[0] with a small imitation of the declarative steps
// that it uses. Any other step is an error. Credentials come from CREDENTIAL.
def env = System.getenv().findAll { it.key != 'CREDENTIAL' } + [WORKSPACE: new File('').absolutePath]
def here = new File(env.WORKSPACE), skipped = false, failed = false, negated = false
def inside = { Closure body -> body() }
def unused = { Object... ignored -> }
def require = { holds -> skipped = skipped || (holds as boolean) == negated }

new GroovyShell(new Binding([
  env: env, params: [TASK: System.getProperty('task')], any: null, scm: null,
  pipeline: inside, stages: inside, when: inside, post: inside, always: inside,
  agent: unused, options: unused, parameters: unused, junit: unused, archiveArtifacts: unused,
  environment: { Closure body -> body(); env.BLITZ_HOME = body.owner.owner.binding.BLITZ_HOME.toString() },
  stage: { String name, Closure body -> skipped = false; body() },
  changeRequest: { -> require(env.CHANGE_ID) },
  expression: { Closure test -> require(test()) },
  not: { Closure body -> negated = true; body(); negated = false },
  steps: { Closure body -> if (!skipped) body() },
  dir: { String path, Closure body -> def was = here; here = new File(path); body(); here = was },
  deleteDir: { -> here.listFiles()?.findAll { it.name != '.git' }?.each { it.isDirectory() ? it.deleteDir() : it.delete() } },
  checkout: { ignored -> assert ['git', 'checkout', '--force', '--detach'].execute().waitFor() == 0 },
  writeFile: { Map m -> def file = new File(here, m.file); file.parentFile.mkdirs(); file.write(m.text, m.encoding) },
  string: { Map m -> m.variable },
  withCredentials: { List names, Closure body ->
    names.each { env[it] = it == 'GITHUB_TOKEN' ? System.getenv('CREDENTIAL') : 'dummy-model-key-0123456789' }
    try { body() } finally { names.each { env.remove(it) } }
  },
  catchError: { Map m, Closure body -> try { body() } catch (IOException ignored) { failed = true } },
  sh: { script ->
    assert script instanceof String : 'Groovy put text into a script'
    def builder = new ProcessBuilder('sh', '-xec', script).inheritIO()
    builder.environment().clear()
    builder.environment().putAll(env)
    if (builder.start().waitFor() != 0) throw new IOException("failed: $script")
  },
])).evaluate(new File(args[0]).text)
println failed ? 'Finished: FAILURE' : 'Finished: SUCCESS'
