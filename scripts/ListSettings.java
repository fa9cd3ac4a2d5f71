// Lists the settings of real Spark or Flink, by loading the engine's jars and asking them.
//
//     java scripts/ListSettings.java spark|flink FOLDER_OF_JARS... > LIST
//
// `scripts/dev list-settings` runs it, and src/base/settings/real.rs describes the list. The engines are reached by
// reflection, so that this one file compiles with neither of them on the class path.

import java.io.IOException;
import java.lang.annotation.Annotation;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.*;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

public class ListSettings {
    /** One line of the list. An empty default means that there is none, or that it depends on the machine. */
    record Setting(String type, String defaultValue, SortedSet<String> otherNames) {}

    static final SortedMap<String, Setting> settings = new TreeMap<>();
    static ClassLoader loader;

    public static void main(String[] arguments) throws Exception {
        List<Path> jars = new ArrayList<>();
        for (String folder : Arrays.asList(arguments).subList(1, arguments.length)) {
            try (var files = Files.list(Path.of(folder))) {
                files.filter(file -> file.toString().endsWith(".jar")).sorted().forEach(jars::add);
            }
        }
        switch (arguments[0]) {
            case "spark" -> listSpark(jars);
            case "flink" -> listFlink(jars);
            default -> throw new IllegalArgumentException("No engine is called " + arguments[0]);
        }
        System.out.println("# Written by `scripts/dev list-settings`. Key, type, default and other names, between tabs.");
        settings.forEach((key, setting) -> {
            String otherNames = String.join(" ", setting.otherNames);
            System.out.println(String.join("\t", key, setting.type, setting.defaultValue, otherNames).stripTrailing());
        });
        System.exit(0);
    }

    static void add(String key, String type, String defaultValue, Collection<String> otherNames) {
        boolean isPortable = defaultValue.chars().noneMatch(Character::isISOControl);
        for (String property : List.of("user.dir", "user.home", "java.io.tmpdir")) {
            isPortable &= !defaultValue.contains(System.getProperty(property));
        }
        settings.putIfAbsent(key, new Setting(type, isPortable ? defaultValue : "", new TreeSet<>()));
        settings.get(key).otherNames.addAll(otherNames);
    }

    // Spark registers each ConfigEntry when the Scala object that holds it is initialised.

    static void listSpark(List<Path> jars) throws Exception {
        load(jars);
        for (String name : classesThatMention("ConfigBuilder", jars, "spark-")) {
            if (name.endsWith("$")) {
                initialise(name);
            }
        }
        Map<?, ?> entries = (Map<?, ?>) call(scalaObject("internal.config.ConfigEntry"), "knownConfigs");
        for (Object entry : entries.values()) {
            List<String> otherNames = new ArrayList<>();
            scalaItems(call(entry, "alternatives")).forEach(name -> otherNames.add((String) name));
            Object origin = entry;
            while (origin.getClass().getSimpleName().equals("FallbackConfigEntry")) {
                origin = call(origin, "fallback");
                otherNames.add((String) call(origin, "key"));
            }
            add((String) call(entry, "key"), sparkType(entry), sparkDefault(origin), otherNames);
        }
        // Spark still takes a removed setting, but only at the value that it was fixed to.
        for (Object removed : scalaItems(call(call(scalaObject("sql.internal.SQLConf"), "removedSQLConfigs"), "values"))) {
            add((String) call(removed, "key"), "removed", (String) call(removed, "defaultValue"), List.of());
        }
        Object conf = scalaObject("SparkConf");
        for (Object pair : scalaItems(field(conf, "configsWithAlternatives"))) {
            List<String> olderNames = new ArrayList<>();
            for (Object alternative : scalaItems(call(pair, "_2"))) {
                olderNames.add((String) call(alternative, "key"));
            }
            add((String) call(pair, "_1"), "string", "", olderNames);
        }
    }

    static String sparkDefault(Object entry) throws Exception {
        String text = (String) call(entry, "defaultValueString");
        return text == null || text.equals("<undefined>") ? "" : text;
    }

    /** The JVM has erased an entry's type, but its converter names the type when it is given nonsense. */
    static String sparkType(Object entry) throws Exception {
        String complaint;
        try {
            call(call(entry, "valueConverter"), "apply", "?");
            return "string";
        } catch (InvocationTargetException refusal) {
            complaint = String.valueOf(refusal.getCause().getMessage());
        }
        for (String type : List.of("boolean", "int", "long", "double")) {
            if (complaint.contains("'" + type + "'")) {
                return type;
            }
        }
        if (complaint.contains("bytes")) {
            return "size";
        }
        return complaint.contains("Time must be") || complaint.contains("time in ") ? "duration" : "string";
    }

    static Object scalaObject(String name) throws Exception {
        return Class.forName("org.apache.spark." + name + "$", true, loader).getField("MODULE$").get(null);
    }

    static List<Object> scalaItems(Object collection) throws Exception {
        List<Object> items = new ArrayList<>();
        Object iterator = call(collection, "iterator");
        while ((Boolean) call(iterator, "hasNext")) {
            items.add(call(iterator, "next"));
        }
        return items;
    }

    // Flink has no registry: its ConfigOptions are static fields, all over its jars.

    /** Flink also uses ConfigOption for what a WITH clause or a hint takes, and for the fields of a job graph. */
    static final Pattern NOT_SETTINGS = Pattern.compile(String.join("|",
        "(Connector|Format|Hint|Factory|TableSink|CommonModule|RuntimeConfig)Options",
        "Factory(Util)?($|\\$)",
        "\\.table\\.connector\\.",
        "\\.connector\\.datagen\\.",
        "\\.StreamConfig$"));

    /** Options of catalogs and tables that share a class with settings. */
    static final Pattern NOT_KEYS = Pattern.compile("^(type|property-version|default-database|(file-)?path|data|batched)$|#");

    static void listFlink(List<Path> jars) throws Exception {
        jars.add(unpackPlanner(jars));
        load(jars);
        Class<?> optionClass = loader.loadClass("org.apache.flink.configuration.ConfigOption");
        for (String name : classesThatMention("flink/configuration/ConfigOptions", jars, "flink-")) {
            Class<?> holder = NOT_SETTINGS.matcher(name).find() ? null : initialise(name);
            if (holder == null) {
                continue;
            }
            // A Scala object of the planner keeps its options in the fields of its one instance.
            Object instance = name.endsWith("$") ? holder.getField("MODULE$").get(null) : null;
            for (Field field : holder.getDeclaredFields()) {
                if (field.getType() == optionClass && (instance != null || Modifier.isStatic(field.getModifiers()))) {
                    field.setAccessible(true);
                    addFlinkOption(field.get(instance), prefixOf(field));
                }
            }
        }
    }

    /** Some options are only the end of a key, such as those of each metrics reporter. */
    static String prefixOf(Field field) throws Exception {
        List<Annotation> annotations = new ArrayList<>(List.of(field.getAnnotations()));
        annotations.addAll(List.of(field.getDeclaringClass().getAnnotations()));
        for (Annotation annotation : annotations) {
            if (annotation.annotationType().getSimpleName().equals("SuffixOption")) {
                return call(annotation, "value") + ".";
            }
        }
        return "";
    }

    static void addFlinkOption(Object option, String prefix) throws Exception {
        List<String> otherNames = new ArrayList<>();
        for (Object fallback : (Iterable<?>) call(option, "fallbackKeys")) {
            otherNames.add(prefix + call(fallback, "getKey"));
        }
        Object value = call(option, "defaultValue");
        Class<?> utilities = loader.loadClass("org.apache.flink.configuration.ConfigurationUtils");
        Method convert = utilities.getMethod("convertValue", Object.class, Class.class);
        String defaultValue = value == null ? "" : (String) convert.invoke(null, value, String.class);
        String key = prefix + call(option, "key");
        if (!NOT_KEYS.matcher(key).find()) {
            add(key, flinkType(option), defaultValue, otherNames);
        }
    }

    static String flinkType(Object option) throws Exception {
        Class<?> type = (Class<?>) field(option, "clazz");
        if ((Boolean) field(option, "isList")) {
            return "list";
        }
        if (type.isEnum()) {
            return Arrays.stream(type.getEnumConstants()).map(String::valueOf).collect(Collectors.joining("|", "enum ", ""));
        }
        return switch (type.getSimpleName()) {
            case "Integer" -> "int";
            case "Float" -> "double";
            case "MemorySize" -> "size";
            default -> type.getSimpleName().toLowerCase(Locale.ROOT);
        };
    }

    /** The planner is a jar inside the jar of its loader. */
    static Path unpackPlanner(List<Path> jars) throws IOException {
        Path outer = jars.stream().filter(jar -> jar.toString().contains("planner-loader")).findFirst().orElseThrow();
        Path planner = Files.createTempFile("flink-table-planner", ".jar");
        planner.toFile().deleteOnExit();
        try (JarFile jar = new JarFile(outer.toFile())) {
            Files.copy(jar.getInputStream(jar.getEntry("flink-table-planner.jar")), planner, StandardCopyOption.REPLACE_EXISTING);
        }
        return planner;
    }

    // Reflection.

    static void load(List<Path> jars) throws IOException {
        List<URL> urls = new ArrayList<>();
        for (Path jar : jars) {
            urls.add(jar.toUri().toURL());
        }
        loader = new URLClassLoader(urls.toArray(URL[]::new), ClassLoader.getPlatformClassLoader());
        Thread.currentThread().setContextClassLoader(loader);
    }

    static SortedSet<String> classesThatMention(String word, List<Path> jars, String jarPrefix) throws IOException {
        SortedSet<String> names = new TreeSet<>();
        for (Path path : jars) {
            if (!path.getFileName().toString().startsWith(jarPrefix)) {
                continue;
            }
            try (JarFile jar = new JarFile(path.toFile())) {
                for (JarEntry entry : Collections.list(jar.entries())) {
                    String name = entry.getName();
                    if (name.startsWith("org/apache/") && name.endsWith(".class")
                        && new String(jar.getInputStream(entry).readAllBytes(), StandardCharsets.ISO_8859_1).contains(word)) {
                        names.add(name.substring(0, name.length() - ".class".length()).replace('/', '.'));
                    }
                }
            }
        }
        return names;
    }

    /** Null, with a word on stderr, if the class needs a library that the engine does not ship. */
    static Class<?> initialise(String name) throws ClassNotFoundException {
        try {
            Class<?> holder = Class.forName(name, true, loader);
            holder.getDeclaredFields();
            return holder;
        } catch (LinkageError error) {
            System.err.println("Skipped " + name + ": " + error);
            return null;
        }
    }

    static Object call(Object target, String name, Object... arguments) throws Exception {
        for (Method method : target.getClass().getMethods()) {
            if (method.getName().equals(name) && method.getParameterCount() == arguments.length) {
                method.trySetAccessible();
                return method.invoke(target, arguments);
            }
        }
        throw new NoSuchMethodException(target.getClass().getName() + "." + name);
    }

    /** Scala puts the names of the package and class before that of some private fields. */
    static Object field(Object target, String name) throws Exception {
        for (Field field : target.getClass().getDeclaredFields()) {
            if (field.getName().equals(name) || field.getName().endsWith("$$" + name)) {
                field.setAccessible(true);
                return field.get(target);
            }
        }
        throw new NoSuchFieldException(target.getClass().getName() + "." + name);
    }
}
